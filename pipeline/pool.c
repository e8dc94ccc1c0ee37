/* libuv's own pool is one for the process, sized by the environment, and could not keep disk work apart. */
#include "pipeline/pool.h"

#include <errno.h>
#include <pthread.h>

#include "base/memory.h"

struct pc_pool {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    STAILQ_HEAD(, pc_letter) waiting;
    bool closing;
    pc_mailbox *finished;
    unsigned thread_count;
    pthread_t threads[];
};

static pc_letter *wait_for_job(pc_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (STAILQ_EMPTY(&pool->waiting) && !pool->closing) pthread_cond_wait(&pool->wake, &pool->lock);
    pc_letter *next = STAILQ_FIRST(&pool->waiting);
    if (next) STAILQ_REMOVE_HEAD(&pool->waiting, link);
    pthread_mutex_unlock(&pool->lock);
    return next;
}

static void *run_jobs(void *context) {
    pc_pool *pool = context;
    for (pc_letter *letter; (letter = wait_for_job(pool));) {
        pc_job *job = PC_CONTAINER_OF(letter, pc_job, letter);
        job->work(job);
        pc_mailbox_post(pool->finished, letter);
    }
    return NULL;
}

static void finish_job(pc_letter *letter) {
    pc_job *job = PC_CONTAINER_OF(letter, pc_job, letter);
    job->done(job);
}

void pc_pool_submit(pc_pool *pool, pc_job *job) {
    job->letter.deliver = finish_job;
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->waiting, &job->letter, link);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->wake);
}

pc_status pc_pool_start(uv_loop_t *loop, const char *name, unsigned threads, pc_pool **out, pc_error *err) {
    pc_pool *pool = *out = pc_alloc(sizeof *pool + threads * sizeof *pool->threads);
    if (!pool) return pc_fail_nomem(err);
    *pool = (pc_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .finished = pc_mailbox_create(loop)};
    STAILQ_INIT(&pool->waiting);
    if (!pool->finished) return pc_fail_nomem(err);
    for (; pool->thread_count < threads; pool->thread_count++) {
        errno = pthread_create(&pool->threads[pool->thread_count], NULL, run_jobs, pool);
        if (errno) return pc_fail_errno(err, "cannot start a %s thread", name);
        pthread_setname_np(pool->threads[pool->thread_count], name);
    }
    return PC_OK;
}

void pc_pool_close(pc_pool **closing) {
    pc_pool *pool = *closing;
    *closing = NULL;
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    for (unsigned i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    pc_mailbox_close(&pool->finished);
    pc_free(pool);
}
