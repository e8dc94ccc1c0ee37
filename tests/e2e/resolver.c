/* Preloaded in place of DNS. The first line of the file `answer`, in the working directory, is the host's canonical
 * name, or "fail" or "hang". Each question adds a byte to the file `asked`. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef int resolve_fn(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static void read_answer(char answer[static NI_MAXHOST]) {
    FILE *file = fopen("answer", "r");
    if (!file || !fgets(answer, NI_MAXHOST, file)) snprintf(answer, NI_MAXHOST, "fail");
    if (file) fclose(file);
    file = fopen("asked", "a");
    if (!file) return;
    fputc('.', file);
    fclose(file);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai) {
    resolve_fn *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!req || !(req->ai_flags & AI_CANONNAME)) return real(name, service, req, pai);
    char answer[NI_MAXHOST];
    read_answer(answer);
    while (strcmp(answer, "hang") == 0) pause();
    if (strcmp(answer, "fail") == 0) return EAI_NONAME;
    int result = real("127.0.0.1", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, pai);
    if (result == 0) (*pai)->ai_canonname = strdup(answer);
    return result;
}
