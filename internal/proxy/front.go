package proxy

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Trusted are the proxies whose X-Forwarded-* headers are believed. A peer on a Unix socket always is.
type Trusted []netip.Prefix

// ParseTrusted reads IP addresses and CIDR ranges. "none" stands for no proxy.
func ParseTrusted(entries []string) (Trusted, error) {
	var trusted Trusted
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry == "none" {
			continue
		}
		prefix, err := netip.ParsePrefix(entry)
		if addr, addrErr := netip.ParseAddr(entry); addrErr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not an IP address or a range such as 10.0.0.0/8", entry)
		}
		trusted = append(trusted, prefix)
	}
	return trusted, nil
}

// Front gives a request the headers that the app will get, so that next, the middleware, reads the
// same request as the app.
func Front(trusted Trusted, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// To Go the target "x:http://host/posts" has no path, and yet it would go on as "http://host/posts".
		if r.URL.Opaque != "" {
			http.Error(w, "The request names no path.", http.StatusBadRequest)
			return
		}
		dropHopByHop(r.Header)
		trusted.forward(r)
		next.ServeHTTP(w, r)
	})
}

// dropHopByHop removes now what "Connection" would remove later: with "Connection: X-Byline-Label"
// a poster could take off the verdict. Of upgrades it keeps only WebSockets, since an h2c tunnel
// would carry posts past the middleware.
func dropHopByHop(header http.Header) {
	upgrade := false
	for _, line := range header["Connection"] {
		for name := range strings.SplitSeq(line, ",") {
			if name = strings.TrimSpace(name); strings.EqualFold(name, "upgrade") {
				upgrade = true
			} else {
				header.Del(name)
			}
		}
	}
	if upgrade && strings.EqualFold(header.Get("Upgrade"), "websocket") {
		header.Set("Connection", "Upgrade")
	} else {
		delete(header, "Connection")
	}
}

func (t Trusted) forward(r *http.Request) {
	header := r.Header
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		addr := peer.Addr().Unmap().WithZone("")
		if !slices.ContainsFunc(t, func(p netip.Prefix) bool { return p.Contains(addr) }) {
			dropForwarded(header)
		}
		if header["X-Forwarded-For"] == nil && header["X-Real-Ip"] == nil {
			header.Set("X-Real-Ip", addr.String())
		}
		header.Set("X-Forwarded-For", strings.Join(append(header["X-Forwarded-For"], addr.String()), ", "))
	}
	if header["X-Forwarded-Host"] == nil {
		header.Set("X-Forwarded-Host", r.Host)
	}
	if header["X-Forwarded-Proto"] == nil {
		header.Set("X-Forwarded-Proto", "http")
	}
}

// dropForwarded also drops "X_Forwarded_For", which CGI and PHP read as the same header.
func dropForwarded(header http.Header) {
	for name := range header {
		plain := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		if plain == "forwarded" || plain == "x-real-ip" || strings.HasPrefix(plain, "x-forwarded-") {
			delete(header, name)
		}
	}
}
