#include "net/proxy.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "net/address.h"
#include "net/url.h"

enum { IPV6_BITS = 128, IPV4_BITS = 32 };

/* An IPv4 address is held as IPv6 maps it. */
static bool parse_ip(pc_str text, struct in6_addr *out) {
    char mapped[sizeof "::ffff:" + INET6_ADDRSTRLEN];
    if (!text.size || text.size >= INET6_ADDRSTRLEN) return false;
    snprintf(mapped, sizeof mapped, "%s%.*s", memchr(text.at, ':', text.size) ? "" : "::ffff:", PC_STR_ARG(text));
    return inet_pton(AF_INET6, mapped, out) == 1;
}

static bool is_in_range(const struct in6_addr *ip, pc_str range) {
    pc_str start = pc_str_cut(&range, '/');
    pc_integer length = pc_integer_parse(range);
    struct in6_addr network;
    if (!parse_ip(start, &network) || !length.is_plain || length.is_negative || length.is_huge) return false;
    unsigned most_bits = memchr(start.at, ':', start.size) ? IPV6_BITS : IPV4_BITS;
    if (length.magnitude > most_bits || IN6_IS_ADDR_V4MAPPED(ip) != IN6_IS_ADDR_V4MAPPED(&network)) return false;
    for (size_t bit = 0; bit < IPV6_BITS - most_bits + length.magnitude; bit++)
        if ((ip->s6_addr[bit / 8] ^ network.s6_addr[bit / 8]) & (0x80 >> bit % 8)) return false;
    return true;
}

/* "a.b" covers itself and what lies under it; ".a.b" and "*.a.b" only the latter. */
static bool is_in_domain(pc_str host, pc_str domain) {
    if (pc_str_starts_with(domain, PC_STR("*."))) domain = pc_str_after(domain, 1);
    if (!domain.size || domain.size > host.size) return false;
    size_t before = host.size - domain.size;
    bool is_at_label = before == 0 || domain.at[0] == '.' || host.at[before - 1] == '.';
    return is_at_label && pc_str_equal_any_case(pc_str_after(host, before), domain);
}

/* `ip` is NULL if the host is a name, which is never looked up for this. */
static bool covers(pc_str entry, pc_str host, const struct in6_addr *ip, unsigned port) {
    if (pc_str_equal(entry, PC_STR("*")) || (ip && is_in_range(ip, entry))) return true;
    pc_str name;
    unsigned only_port;
    if (!pc_endpoint_split(entry, &name, &only_port))
        name = entry;
    else if (only_port != port)
        return false;
    struct in6_addr listed;
    if (parse_ip(name, &listed)) return ip && IN6_ARE_ADDR_EQUAL(ip, &listed);
    return !ip && is_in_domain(host, name);
}

bool pc_proxy_is_bypassed(pc_str no_proxy, pc_str host, unsigned port) {
    struct in6_addr address;
    const struct in6_addr *ip = parse_ip(host, &address) ? &address : NULL;
    if (ip ? IN6_IS_ADDR_LOOPBACK(ip) || is_in_range(ip, PC_STR("127.0.0.0/8")) : pc_host_is_loopback(host))
        return true;
    while (no_proxy.size)
        if (covers(pc_str_trim(pc_str_cut(&no_proxy, ',')), host, ip, port)) return true;
    return false;
}

/* Go leaves names to a SOCKS proxy, whichever way its scheme is spelt. */
static const struct {
    const char *name, *in_curl, *usual_port;
} schemes[] = {
    {"http", "http", "80"}, {"https", "https", "443"}, {"socks5", "socks5h", "1080"}, {"socks5h", "socks5h", "1080"}};

static pc_status describe(CURLU *url, pc_arena *arena, pc_proxy *out, pc_error *err) {
    const char *scheme = pc_url_part(url, CURLUPART_SCHEME, 0, arena);
    size_t i = 0;
    while (i < PC_COUNT(schemes) && !pc_str_equal(pc_str_of(scheme), pc_str_of(schemes[i].name))) i++;
    if (i == PC_COUNT(schemes))
        return pc_fail(err, PC_INVALID, "expected an http://, https://, socks5:// or socks5h:// URL");

    const char *host = pc_url_part(url, CURLUPART_HOST, 0, arena), *port = pc_url_part(url, CURLUPART_PORT, 0, arena);
    const char *user = pc_url_part(url, CURLUPART_USER, CURLU_URLDECODE, arena);
    const char *password = pc_url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE, arena);
    if (!port) port = schemes[i].usual_port;
    bool is_complete = host && !curl_url_set(url, CURLUPART_PORT, port, 0) &&
                       !curl_url_set(url, CURLUPART_SCHEME, schemes[i].in_curl, CURLU_NON_SUPPORT_SCHEME);
    *out = (pc_proxy){.url = is_complete ? pc_url_part(url, CURLUPART_URL, 0, arena) : NULL,
                      .address = is_complete ? pc_url_join(host, ":", port, arena) : NULL,
                      .login = user ? pc_url_join(user, ":", password ? password : "", arena) : NULL,
                      .is_plain_http = strcmp(scheme, "http") == 0};
    return out->url && out->address && (out->login || !user) ? PC_OK : pc_fail_nomem(err);
}

pc_status pc_proxy_parse(const char *url, pc_arena *arena, pc_proxy *out, pc_error *err) {
    CURLU *parsed;
    PC_TRY(pc_url_parse(NULL, url, arena, &parsed, err));
    return describe(parsed, arena, out, err);
}

/* The name that is in force, of the two spellings, or NULL. */
static const char *variable_of(const char *upper, const char *lower) {
    return pc_str_of(getenv(upper)).size ? upper : pc_str_of(getenv(lower)).size ? lower : NULL;
}

pc_status pc_proxy_from_environment(bool is_https, pc_str host, unsigned port, pc_arena *arena, pc_proxy *out,
                                    pc_error *err) {
    *out = (pc_proxy){0};
    const char *variable =
        is_https ? variable_of("HTTPS_PROXY", "https_proxy") : variable_of("HTTP_PROXY", "http_proxy");
    const char *exceptions = variable_of("NO_PROXY", "no_proxy");
    if (!variable || pc_proxy_is_bypassed(pc_str_of(exceptions ? getenv(exceptions) : NULL), host, port)) return PC_OK;
    const char *url = getenv(variable);
    if (url && !strstr(url, "://")) url = pc_url_join("http", "://", url, arena);
    if (!url) return pc_fail_nomem(err);
    PC_TRY_AT(pc_proxy_parse(url, arena, out, err), err, "%s", variable);
    return PC_OK;
}
