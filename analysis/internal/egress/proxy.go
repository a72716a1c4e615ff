package egress

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

// lookupTime is short, because where only the proxy can resolve outside names,
// a lookup may never be answered.
const lookupTime = 2 * time.Second

// A route says how a request leaves.
type route struct {
	proxy  func(*http.Request) (*url.URL, error)
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// checkedProxy is an http.Transport's Proxy. Only the proxy is dialled, so this
// is the one chance to judge where the request is bound.
func (r route) checkedProxy(policy Policy) func(*http.Request) (*url.URL, error) {
	return func(req *http.Request) (*url.URL, error) {
		proxy, err := r.proxy(req)
		if err != nil || proxy == nil || policy.AllowLinkLocal {
			return proxy, err
		}
		hosts := []string{req.URL.Hostname()}
		// Without TLS, net/http asks the proxy for the host in the Host header.
		if header := (&url.URL{Host: req.Host}).Hostname(); req.URL.Scheme == "http" && header != "" && header != hosts[0] {
			hosts = append(hosts, header)
		}
		for _, host := range hosts {
			for _, addr := range r.resolve(req.Context(), host) {
				if err := policy.checkHost(addr.Unmap().String()); err != nil {
					return nil, fmt.Errorf("refused to ask the proxy: %w", err)
				}
			}
		}
		return proxy, nil
	}
}

// resolve returns the addresses that a proxy may find for host. It may know
// names that are unknown here, so there can be none.
func (r route) resolve(ctx context.Context, host string) []netip.Addr {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	if addr, ok := literal(strings.TrimSuffix(host, ".")); ok {
		return []netip.Addr{addr}
	}
	wait := lookupTime
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	addrs, _ := r.lookup(ctx, "ip", host)
	return addrs
}

// literal reads an IP address, also in the forms that C's resolver takes and
// Go's does not: 0x7f.1 and 2130706433 are both 127.0.0.1.
func literal(host string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr, true
	}
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var address uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		address = address<<bits | n
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(address)))), true
}
