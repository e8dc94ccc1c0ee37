/* For builds with ThreadSanitizer. librdkafka uses C11's threads, which glibc makes without calling pthread's functions
 * by name. The sanitizer would miss their locks, and crash on a thread that it has not seen start. The types of the two
 * are laid out alike. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

/* glibc's own names for the parameters are reserved, and a thread's result travels as a pointer.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */

typedef struct {
    thrd_start_t function;
    void *argument;
} launch;

static int result_of(int error) {
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static void *run(void *context) {
    launch own = *(launch *)context;
    free(context);
    return (void *)(intptr_t)own.function(own.argument);
}

int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
    launch *context = malloc(sizeof *context);
    if (!context) return thrd_nomem;
    *context = (launch){function, argument};
    int error = pthread_create(thread, NULL, run, context);
    if (error) free(context);
    return result_of(error);
}

int thrd_join(thrd_t thread, int *result) {
    void *returned = NULL;
    int error = pthread_join(thread, &returned);
    if (result) *result = (int)(intptr_t)returned;
    return result_of(error);
}

void call_once(once_flag *flag, void (*function)(void)) {
    pthread_once((pthread_once_t *)flag, function);
}

int mtx_lock(mtx_t *mutex) {
    return result_of(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex) {
    return result_of(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return result_of(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until) {
    return result_of(pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, until));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */
