# Prints the sh blocks under one heading of a page, and fails if there are none.
#
#   awk -v heading=HEADING -f section.awk PAGE
/^```/ { fenced = !fenced; taking = fenced && $0 == "```sh" && current == heading; next }
!fenced && /^#+ / { current = $0; sub(/^#+ /, "", current) }
taking { print; found = 1 }
END { exit !found }
