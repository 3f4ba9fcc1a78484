/*
 * Preloaded, it makes a real connection go wrong in the way that $SABOTAGE names:
 *
 *   lose    packets go to a queue pair that does not exist, until the retries run out
 *   wait    the same, but the sender never gives up
 *   hang    the last step of connecting never returns, with every object in place
 *   garble  a byte of the memory changes behind the program's back
 *   leak    protection domains are never freed
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *mode)
{
	return !strcmp(getenv("SABOTAGE") ?: "", mode);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	typeof(ibv_modify_qp) *real = dlsym(RTLD_NEXT, "ibv_modify_qp");
	struct ibv_qp_attr changed = *attr;

	if (is("lose") || is("wait"))
		changed.dest_qp_num = 0xfffff0;
	if (is("wait"))
		changed.timeout = 0;
	if (is("hang") && attr->qp_state == IBV_QPS_RTS)
		pause();
	return real(qp, &changed, mask);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	typeof(ibv_dereg_mr) *real = dlsym(RTLD_NEXT, "ibv_dereg_mr");

	if (is("garble"))
		((char *)mr->addr)[mr->length - 1] ^= 1;
	return real(mr);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	typeof(ibv_dealloc_pd) *real = dlsym(RTLD_NEXT, "ibv_dealloc_pd");

	return is("leak") ? 0 : real(pd);
}
