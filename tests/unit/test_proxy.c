/* The rules of NO_PROXY, and the URLs of proxies. */
#include "net/proxy.h"
#include "tests/unit/support.h"

static void no_proxy_is_read_as_go_reads_it(void **state UNUSED) {
    static const struct {
        const char *no_proxy, *host;
        bool is_bypassed; /* on port 443 */
    } cases[] = {
        {"", "a.test", false},
        {"", "localhost", true},
        {"", "127.8.8.8", true},
        {"", "0:0:0:0:0:0:0:1", true},
        {"", "::ffff:127.0.0.1", true},
        {"", "128.0.0.1", false},
        {"*", "a.test", true},
        {"x, *", "192.0.2.1", true},
        {"a.test", "a.test", true},
        {"A.TEST", "b.a.Test", true},
        {"a.test", "ba.test", false},
        {"b.a.test", "a.test", false},
        {".a.test", "b.a.test", true},
        {".a.test", "a.test", false},
        {"*.a.test", "b.a.test", true},
        {"*.a.test", "a.test", false},
        {"*a.test", "ba.test", false},
        {"a.test:443", "a.test", true},
        {"a.test:80", "a.test", false},
        {":443,,", "a.test", false},
        {" x ,\ta.test ", "a.test", true},
        {"192.0.2.1", "192.0.2.1", true},
        {"192.0.2.1", "192.0.2.10", false},
        {"192.0.2.1:443", "192.0.2.1", true},
        {"192.0.2.1:80", "192.0.2.1", false},
        {"2.1", "192.0.2.1", false},
        {"192.0.2.9/25", "192.0.2.127", true},
        {"192.0.2.0/25", "192.0.2.128", false},
        {"192.0.2.1/32", "192.0.2.1", true},
        {"192.0.2.1/33", "192.0.2.1", false},
        {"192.0.2.1/", "192.0.2.1", false},
        {"192.0.2.1/-1", "192.0.2.1", false},
        {"0.0.0.0/0", "192.0.2.1", true},
        {"0.0.0.0/0", "2001:db8::1", false},
        {"0.0.0.0/0", "a.test", false},
        {"::/0", "192.0.2.1", false},
        {"192.0.2.0/24", "::ffff:192.0.2.1", true},
        {"2001:db8::/32", "2001:DB8:1::1", true},
        {"2001:db8::/48", "2001:db8:1::1", false},
        {"2001:db8::1", "2001:db8:0::1", true},
        {"[2001:db8::1]:443", "2001:db8::1", true},
        {"[2001:db8::1]:80", "2001:db8::1", false},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++)
        if (pc_proxy_is_bypassed(pc_str_of(cases[i].no_proxy), pc_str_of(cases[i].host), 443) != cases[i].is_bypassed)
            fail_msg("%s with NO_PROXY=%s", cases[i].host, cases[i].no_proxy);
}

static void a_proxy_has_the_port_and_the_look_ups_that_go_gives_it(void **state UNUSED) {
    static const char *const cases[][3] = {
        {"HTTP://p.test", "http://p.test:80/", "p.test:80"},
        {"https://[2001:db8::1]", "https://[2001:db8::1]:443/", "[2001:db8::1]:443"},
        {"socks5://p.test", "socks5h://p.test:1080/", "p.test:1080"},
    };
    pc_arena arena = {0};
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        pc_proxy proxy;
        assert_int_equal(pc_proxy_parse(cases[i][0], &arena, &proxy, &(pc_error){0}), PC_OK);
        assert_string_equal(proxy.url, cases[i][1]);
        assert_string_equal(proxy.address, cases[i][2]);
        assert_null(proxy.login);
    }
    pc_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(no_proxy_is_read_as_go_reads_it),
        TEST(a_proxy_has_the_port_and_the_look_ups_that_go_gives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
