// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preload library: refuses netlink sockets, as RestrictAddressFamilies= does in a systemd unit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/socket.h>

int socket(int family, int type, int protocol)
{
	int (*real_socket)(int, int, int) = dlsym(RTLD_NEXT, "socket");

	if (family == AF_NETLINK) {
		errno = EAFNOSUPPORT;
		return -1;
	}
	return real_socket(family, type, protocol);
}
