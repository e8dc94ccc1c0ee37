/* GRPC_ARG_SOCKET_MUTATOR is public, but the header that lays out its value is not installed. So these types repeat
 * src/core/lib/iomgr/socket_mutator.h of gRPC 1.51. The tests of connection limits fail where they no longer match. */
#include "net/grpc_accept_hook.h"

#include <grpc/support/sync.h>
#include <stdlib.h>

#include "net/grpc_bridge.h"

typedef struct {
    int fd;
    enum { CLIENT_CONNECTION, SERVER_LISTENER, SERVER_CONNECTION } usage;
} socket_info;

typedef struct {
    bool (*mutate_unless_accepted)(int fd, grpc_socket_mutator *self);
    int (*compare)(grpc_socket_mutator *self, grpc_socket_mutator *other);
    void (*destroy)(grpc_socket_mutator *self);
    bool (*mutate)(const socket_info *socket, grpc_socket_mutator *self);
} mutator_methods;

struct grpc_socket_mutator {
    const mutator_methods *methods;
    gpr_refcount refs;
    /* gRPC knows only the members above. */
    pc_grpc_accepted_fn *accepted;
    void *context;
};

/* After a failure gRPC would never accept again. */
static bool mutate(const socket_info *socket, grpc_socket_mutator *self) {
    pc_grpc_take_back(self);
    if (socket->usage == SERVER_CONNECTION) self->accepted(self->context, socket->fd);
    pc_grpc_hand_over(self);
    return true;
}

static int compare_addresses(void *self, void *other) {
    return ((uintptr_t)self > (uintptr_t)other) - ((uintptr_t)self < (uintptr_t)other);
}

static int compare(grpc_socket_mutator *self, grpc_socket_mutator *other) {
    return compare_addresses(self, other);
}

static void destroy(grpc_socket_mutator *self) {
    free(pc_grpc_take_back(self));
}

static void *retain(void *self) {
    gpr_ref(&((grpc_socket_mutator *)self)->refs);
    return self;
}

static void release(void *self) {
    if (gpr_unref(&((grpc_socket_mutator *)self)->refs)) destroy(self);
}

bool pc_grpc_accept_hook(pc_grpc_accepted_fn *accepted, void *context, grpc_arg *out) {
    static const mutator_methods methods = {.compare = compare, .destroy = destroy, .mutate = mutate};
    static const grpc_arg_pointer_vtable as_argument = {retain, release, compare_addresses};
    grpc_socket_mutator *self = malloc(sizeof *self); /* outside the budget, as gRPC may keep it past a stop */
    if (!self) return false;
    *self = (grpc_socket_mutator){.methods = &methods, .accepted = accepted, .context = context};
    gpr_ref_init(&self->refs, 1);
    pc_grpc_hand_over(self);
    *out = (grpc_arg){GRPC_ARG_POINTER, GRPC_ARG_SOCKET_MUTATOR, {.pointer = {self, &as_argument}}};
    return true;
}

void pc_grpc_accept_hook_drop(grpc_arg hook) {
    release(hook.value.pointer.p);
}
