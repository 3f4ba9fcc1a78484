// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allocates and frees a protection domain on each device, and prints how that went. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

static void try_device(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_pd *pd;
	int error;

	if (!context) {
		printf("%s cannot be opened\n", device->name);
		return;
	}
	pd = ibv_alloc_pd(context);
	error = pd ? ibv_dealloc_pd(pd) : errno;
	printf("%s %s\n", device->name, pd && !error ? "ok" : strerror(error));
	ibv_close_device(context);
}

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices) {
		perror("ibv_get_device_list");
		return 1;
	}
	for (int i = 0; devices[i]; i++)
		try_device(devices[i]);
	return 0;
}
