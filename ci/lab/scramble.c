// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Preload library: every device and port attribute that libibverbs returns becomes a
 * function of $SCRAMBLE plus the N of the device's name, ibN. It reaches the fields that
 * only vendor providers fill (TSO, packet pacing, hashing) and the codes that no working
 * adapter reports. See README.md.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

/* Offsets in the newest ibv_port_attr, which older headers lack. */
enum { PORT_ATTR_SIZE = 56, ACTIVE_SPEED_EX = 52 };

static int (*real_query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);

/* A third of the words are zero, a third small, a third anything. */
static unsigned fill(struct ibv_context *context, void *to, size_t size, unsigned stream)
{
	unsigned seed = atoi(getenv("SCRAMBLE") ?: "1") + atoi(context->device->name + strlen("ib"));
	unsigned state = seed * 2654435761u + stream;
	uint32_t *word = to;

	for (size_t i = 0; i < size / 4; i++) {
		unsigned kind = rand_r(&state) % 3, bits = rand_r(&state) ^ (unsigned)rand_r(&state) << 16;

		word[i] = kind == 0 ? 0 : kind == 1 ? bits % 8 : bits;
	}
	return state;
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *out, size_t size)
{
	struct ibv_device_attr_ex a = {};
	unsigned state = fill(context, &a, sizeof(a), 0);

	memset(a.orig_attr.fw_ver, 0, sizeof(a.orig_attr.fw_ver));
	if (state % 4)
		sprintf(a.orig_attr.fw_ver, "%u.%u", state % 40, state % 9999);
	a.phys_port_cnt_ex = a.orig_attr.phys_port_cnt = 1;
	memset(out, 0, size);
	memcpy(out, &a, size < sizeof(a) ? size : sizeof(a));
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *out, size_t size)
{
	union { struct ibv_port_attr a; uint32_t word[PORT_ATTR_SIZE / 4]; } p;
	int err = real_query_port(context, port, out, size);
	unsigned state = fill(context, &p, sizeof(p), port);

	if (err)
		return err;
	p.a.gid_tbl_len = out->gid_tbl_len;
	p.a.link_layer = out->link_layer;
	p.a.phys_state = rand_r(&state) % 12;
	p.a.max_vl_num = rand_r(&state) % 7;
	p.a.active_width = 1 << rand_r(&state) % 6 >> rand_r(&state) % 2;
	p.a.active_speed = 1 << rand_r(&state) % 7 >> rand_r(&state) % 2;
	p.word[ACTIVE_SPEED_EX / 4] = rand_r(&state) % 2 ? 0 : 1 << rand_r(&state) % 10;
	memcpy(out, &p, size < sizeof(p) ? size : sizeof(p));
	return 0;
}

/* Newer than the headers: only mlx5 and efa answer these two, on recent kernels. */
int ibv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
	uint32_t words[2];
	unsigned state = fill(context, words, sizeof(words), 1000 + port);

	*speed = words[0] % 100000;
	return state % 3 ? 0 : EOPNOTSUPP;
}

int _ibv_query_comp_cntr_caps(struct ibv_context *context, void *caps, size_t size)
{
	return fill(context, caps, size, 2000) % 3 ? 0 : EOPNOTSUPP;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *(*real_open)(struct ibv_device *) = dlsym(RTLD_NEXT, "ibv_open_device");
	struct ibv_context *context = real_open(device);
	struct verbs_context *ops = context ? verbs_get_ctx(context) : NULL;

	if (ops) {
		real_query_port = ops->query_port;
		ops->query_port = query_port;
		ops->query_device_ex = query_device;
	}
	return context;
}
