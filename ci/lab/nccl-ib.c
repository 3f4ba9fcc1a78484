/*
 * Drives NCCL's own InfiniBand transport on host memory, which needs no GPU. ci/test-nccl builds
 * it, with the library's path in LIBNCCL.
 *
 *   nccl-ib          connects each port that NCCL takes to itself, on stand-ins for the queues
 *   nccl-ib FROM TO  sends 64 KiB between two of those ports, counted from 0
 *
 * It prints what NCCL asks of each queue pair, or "no device":
 *
 *   pkey DEV/PORT INDEX KEY
 *   gid DEV/PORT INDEX GID    unless the peer is addressed by LID
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MESSAGE_SIZE = 65536, HANDLE_SIZE = 128, HOST_MEMORY = 1, TAG = 0 };

/* The start of ncclNet_t, the interface of NCCL's transports. Each function returns 0 or an error. */
struct transport {
	const char *name;
	int (*init)(void **context, uint64_t id, int *traffic_class, void *logger, void *profiler);
	int (*devices)(int *count);
	void *get_properties;
	int (*listen)(void *context, int device, void *handle, void **listener);
	int (*connect)(void *context, int device, void *handle, void **sender, void **offload);
	int (*accept)(void *listener, void **receiver, void **offload);
	int (*reg_mr)(void *end, void *data, size_t size, int memory, void **region);
	void *reg_mr_dma_buf, *dereg_mr;
	int (*isend)(void *sender, void *data, size_t size, int tag, void *region, void *profile,
		     void **request);
	int (*irecv)(void *receiver, int count, void **data, size_t *sizes, int *tags,
		     void **regions, void **profiles, void **request);
	void *iflush;
	int (*test)(void *request, int *done, int *sizes);
};

struct connection {
	void *sender, *receiver;
};

struct symbol {
	void *address;
	size_t size;
};

static char *library_base, *library_file;
static struct transport *net;
static void *net_context;
static bool has_real_queues;

static void must(int error, const char *step)
{
	if (error)
		errx(1, "NCCL failed to %s: error %d", step, error);
}

static void load_library(void)
{
	void *library = dlopen(LIBNCCL, RTLD_LAZY);
	int file = open(LIBNCCL, O_RDONLY);
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
		errx(2, "%s", dlerror());
	library_base = (char *)map->l_addr;
	library_file = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
	if (library_file == MAP_FAILED)
		err(2, LIBNCCL);
}

/* NCCL exports only what needs a GPU. The rest is in the file's symbol table, which dlsym ignores. */
static struct symbol hidden_symbol(const char *name)
{
	Elf64_Ehdr *header = (void *)library_file;
	Elf64_Shdr *sections = (void *)(library_file + header->e_shoff);

	for (Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != SHT_SYMTAB)
			continue;
		Elf64_Sym *first = (void *)(library_file + table->sh_offset);
		const char *names = library_file + sections[table->sh_link].sh_offset;

		for (Elf64_Sym *s = first; s < first + table->sh_size / sizeof(*s); s++)
			if (!strcmp(names + s->st_name, name))
				return (struct symbol){ library_base + s->st_value, s->st_size };
	}
	errx(2, "%s has no symbol %s", LIBNCCL, name);
}

/* Returns the number of ports that NCCL takes. */
static int start_transport(void)
{
	void (*read_conf_files)(void) = hidden_symbol("_Z7initEnvv").address;
	int default_traffic_class = -1, count;

	/* As the set-up of a communicator does. */
	read_conf_files();
	net = hidden_symbol("ncclNetIb").address;
	/* This is how the transport declines, upon which a job falls back to TCP. */
	if (net->init(&net_context, 0, &default_traffic_class, NULL, NULL))
		return 0;
	must(net->devices(&count), "count its devices");
	return count;
}

/* NCCL looks libibverbs' functions up itself and keeps them in a table, so preloading would miss. */
static void replace_verb(const char *name, void *replacement)
{
	static struct symbol table;
	void *original = dlsym(RTLD_DEFAULT, name);

	if (!table.address)
		table = hidden_symbol("ibvSymbols");
	for (void **entry = table.address; (void *)entry < table.address + table.size; entry++)
		if (*entry == original)
			*entry = replacement;
}

static void print_pkey(struct ibv_context *context, int port, int index)
{
	__be16 key = 0;

	ibv_query_pkey(context, port, index, &key);
	printf("pkey %s/%d %d 0x%04x\n", context->device->name, port, index, ntohs(key));
}

static void print_gid(struct ibv_context *context, int port, int index)
{
	union ibv_gid gid = {};
	char text[INET6_ADDRSTRLEN];

	ibv_query_gid(context, port, index, &gid);
	inet_ntop(AF_INET6, &gid, text, sizeof(text));
	printf("gid %s/%d %d %s\n", context->device->name, port, index, text);
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_PKEY_INDEX)
		print_pkey(qp->context, attr->port_num, attr->pkey_index);
	if (mask & IBV_QP_AV && attr->ah_attr.is_global)
		print_gid(qp->context, attr->ah_attr.port_num, attr->ah_attr.grh.sgid_index);
	return has_real_queues ? ibv_modify_qp(qp, attr, mask) : 0;
}

/* A completion queue, a queue pair and a memory region all start with their context. */
static void *stand_in(struct ibv_context *context)
{
	struct ibv_qp *largest = calloc(1, sizeof(*largest));

	largest->context = context;
	return largest;
}

static void *stand_in_of_domain(struct ibv_pd *pd)
{
	return stand_in(pd->context);
}

static int unsupported(void)
{
	return EOPNOTSUPP;
}

/* simhca makes no queues, and a real one would refuse the wrong GIDs that the tests want to see. */
static void use_stand_ins(void)
{
	replace_verb("ibv_create_cq", stand_in);
	replace_verb("ibv_create_qp", stand_in_of_domain);
	replace_verb("ibv_reg_mr", stand_in_of_domain);
	replace_verb("ibv_query_ece", unsupported);
	replace_verb("ibv_set_ece", unsupported);
}

/* Neither call blocks: each does a step of the handshake, and gives its end after the last. */
static struct connection connect_ports(int from, int to)
{
	struct connection ends = {};
	uint64_t handle[HANDLE_SIZE / sizeof(uint64_t)] = {};
	void *listener, *offload = NULL;

	must(net->listen(net_context, to, handle, &listener), "listen");
	while (!ends.sender || !ends.receiver) {
		if (!ends.sender)
			must(net->connect(net_context, from, handle, &ends.sender, &offload), "connect");
		if (!ends.receiver)
			must(net->accept(listener, &ends.receiver, &offload), "accept");
	}
	return ends;
}

static void send_message(struct connection ends)
{
	static char out[MESSAGE_SIZE], in[MESSAGE_SIZE];
	void *out_region, *in_region, *send = NULL, *receive = NULL, *buffer = in, *profile = NULL;
	size_t size = MESSAGE_SIZE;
	int tag = TAG, is_sent = 0, is_received = 0;

	for (int i = 0; i < MESSAGE_SIZE; i++)
		out[i] = rand();
	must(net->reg_mr(ends.sender, out, size, HOST_MEMORY, &out_region), "register");
	must(net->reg_mr(ends.receiver, in, size, HOST_MEMORY, &in_region), "register");
	must(net->irecv(ends.receiver, 1, &buffer, &size, &tag, &in_region, &profile, &receive),
	     "receive");
	while (!is_sent || !is_received) {
		/* There is no request until the receiver's notice of its buffer has arrived. */
		if (!send)
			must(net->isend(ends.sender, out, size, tag, out_region, NULL, &send), "send");
		else if (!is_sent)
			must(net->test(send, &is_sent, NULL), "send");
		if (!is_received)
			must(net->test(receive, &is_received, NULL), "receive");
		usleep(1000);
	}
	if (memcmp(in, out, size))
		errx(1, "the message changed on the way");
	printf("sent %zu bytes\n", size);
}

int main(int argc, char **argv)
{
	int ports;

	has_real_queues = argc == 3;
	load_library();
	ports = start_transport();
	if (!ports) {
		puts("no device");
		return has_real_queues;
	}
	replace_verb("ibv_modify_qp", modify_qp);
	if (has_real_queues) {
		send_message(connect_ports(atoi(argv[1]), atoi(argv[2])));
		return 0;
	}
	use_stand_ins();
	for (int port = 0; port < ports; port++)
		connect_ports(port, port);
	return 0;
}
