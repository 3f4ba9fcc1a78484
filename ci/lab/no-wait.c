// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preload library: where libibverbs would time its wait for udev, it leaves the file `waited`. */
#include <fcntl.h>

int timerfd_create(int clock, int flags)
{
	creat("waited", 0666);
	return -1;
}
