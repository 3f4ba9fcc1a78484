/*
 * Holds verbs objects until it is killed, and prints "ready" once it has them.
 *
 *   hold DEV          only opens the device
 *   hold DEV N        creates N queue pairs, in a thread that then ends
 *   hold DEV N churn  creates N queue pairs, and keeps replacing them all once it gets SIGUSR1
 */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp **pairs;
static int count;

static void *must(void *object, const char *what)
{
	if (!object) {
		perror(what);
		exit(1);
	}
	return object;
}

static struct ibv_qp *create_pair(void)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 },
	};

	return must(ibv_create_qp(pd, &attr), "ibv_create_qp");
}

static void *create_all(void *context)
{
	pd = must(ibv_alloc_pd(context), "ibv_alloc_pd");
	cq = must(ibv_create_cq(context, 1, NULL, NULL, 0), "ibv_create_cq");
	pairs = must(calloc(count, sizeof(*pairs)), "calloc");
	for (int i = 0; i < count; i++)
		pairs[i] = create_pair();
	return NULL;
}

static void wake(int signal) {}

int main(int argc, char **argv)
{
	struct ibv_device **device = must(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_context *context;
	pthread_t thread;

	while (*device && strcmp(ibv_get_device_name(*device), argv[1]))
		device++;
	context = must(ibv_open_device(must(*device, argv[1])), "ibv_open_device");
	if (argc > 2) {
		count = atoi(argv[2]);
		pthread_create(&thread, NULL, create_all, context);
		pthread_join(thread, NULL);
	}
	signal(SIGUSR1, wake);
	puts("ready");
	fflush(stdout);
	pause();
	/* Each one that goes makes the kernel's list skip an object that was created after it. */
	for (int i = 0; argc > 3; i = (i + 1) % count) {
		ibv_destroy_qp(pairs[i]);
		pairs[i] = create_pair();
		usleep(1000);
	}
	return 0;
}
