# The standby's tests start their own PostgreSQL and HAProxy.

.PHONY: test-parts-standby

test-parts: test-parts-standby

# Debian starts a server when it installs one. One that was already there is left alone.
test-parts-standby:
	@for package in postgresql haproxy; do \
		[ "$$(dpkg-query -W -f='$${db:Status-Status}' $$package 2>/dev/null)" != installed ] || continue; \
		deploy/setup.sh $$package || exit; \
		[ -e /etc/init.d/$$package ] || continue; \
		$$([ "$$(id -u)" = 0 ] || echo sudo) sh -c "PATH=/usr/sbin:/sbin:\$$PATH; service $$package stop; update-rc.d $$package disable" || exit; \
	done
