// Command cutcard is for those who check a Cutcard appliance: players,
// auditors, security teams and test labs. Its one secret is an escrow key, if it is given one.
package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/cli"
)

var root = &cobra.Command{
	Use:   "cutcard",
	Short: "Check the hands and logs of a Cutcard appliance",
}

func main() {
	// A failure to check must never read as an accusation.
	cli.Main(root, cli.Undecided)
}
