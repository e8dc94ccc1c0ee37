#include "processors/resource_detection/detectors.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netpacket/packet.h>

#include "pprofile/batch.h"

static void add_ip_address(pc_buf *out, const struct sockaddr *address) {
    char text[INET6_ADDRSTRLEN] = "";
    if (address->sa_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text, sizeof text);
    if (address->sa_family == AF_INET6)
        inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)address)->sin6_addr, text, sizeof text);
    pc_buf_add(out, pc_str_of(text));
}

/* In the IEEE's form, as in AC-DE-48-23-45-67. */
static void add_mac_address(pc_buf *out, const struct sockaddr_ll *link) {
    if (link->sll_halen > sizeof link->sll_addr || pc_is_all_zero(link->sll_addr, link->sll_halen)) return;
    for (size_t i = 0; i < link->sll_halen; i++) pc_buf_printf(out, "%s%02X", i ? "-" : "", link->sll_addr[i]);
}

/* The list has an entry for each interface's link, with no address if it has none, and one for each IP address. */
static void add_detail(pc_buf *out, pc_interface_detail detail, const struct ifaddrs *entry) {
    const struct sockaddr *address = entry->ifa_addr;
    bool is_link = !address || address->sa_family == AF_PACKET;
    if (detail == PC_INTERFACE_NAMES && is_link) pc_buf_add(out, pc_str_of(entry->ifa_name));
    if (detail == PC_IP_ADDRESSES && !is_link) add_ip_address(out, address);
    if (detail == PC_MAC_ADDRESSES && is_link && address) add_mac_address(out, (const struct sockaddr_ll *)address);
}

pc_status pc_detect_interfaces(pc_interface_detail detail, pc_str key, pc_facts *facts, pc_error *err) {
    struct ifaddrs *entries;
    if (getifaddrs(&entries) != 0) return pc_fail_errno(err, "cannot list the network interfaces");
    PC_TABLE(pc_pair) items = {0};
    pc_buf text = {0};
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        text.size = 0;
        if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) add_detail(&text, detail, entry);
        if (text.size == 0) continue;
        pc_pair item = {.value = pc_string_value(pc_facts_keep_text(facts, pc_buf_str(&text)))};
        facts->failed |= !PC_TABLE_PUSH(&items, item);
    }
    facts->failed |= text.failed;
    pc_facts_add(facts, key, (pc_value){.type = PC_VALUE_ARRAY, .items = PC_ALL_ROWS(pc_pairs, items)});
    pc_buf_free(&text);
    PC_TABLE_RELEASE(&items);
    freeifaddrs(entries);
    return PC_OK;
}
