// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preload library: a libmlx5 by which the device named in $DIRECT has data direct at 87:00.0. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t length)
{
	if (strcmp(context->device->name, getenv("DIRECT") ?: ""))
		return ENODEV;
	snprintf(path, length, "/devices/pci0000:80/0000:80:02.0/0000:83:00.0/0000:84:02.0/0000:87:00.0");
	return 0;
}
