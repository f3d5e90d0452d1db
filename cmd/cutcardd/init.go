package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func initCommand() *cobra.Command {
	var predecessor, pinFile string
	cmd := configured(&cobra.Command{
		Use:   "init",
		Short: "Create a new log, and print its trust file",
		Long: `Create a new log, and print its trust file. Run it as the daemon's user.

It makes the key inside the token, or adopts an unused one with the configured
label. It overwrites nothing, and refuses a key that has ever had a log.
Appended with >> to a trust file that has a quorum, it adds only its log line.`,
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		cfg.HSM.PINFile = cmp.Or(pinFile, cfg.HSM.PINFile)
		trust, err := appliance.Init(cfg, predecessor)
		return say(cmd, err, "%s", fitToOutput(trust))
	})
	cmd.Flags().StringVar(&predecessor, "predecessor", "",
		"name the log whose last checkpoint is in `FILE` as this one's predecessor")
	cmd.Flags().StringVar(&pinFile, "pin-file", "", "read the PIN from `FILE` (- is standard input)")
	return cmd
}

var quorumLine = regexp.MustCompile(`(?m)^[ \t]*quorum\s`)

// fitToOutput keeps `init >>trust` from adding a second quorum line, or running on from a last line that has no end.
func fitToOutput(trust string) string {
	if info, err := os.Stdout.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return trust
	}
	before, err := textfile.Read("/proc/self/fd/1", proof.MaxTrustSize)
	if err != nil || quorumLine.Match(before) { // the shell may have opened a file that this user cannot read
		trust, _, _ = strings.Cut(trust, "\n")
	}
	if !strings.HasSuffix(string(before), "\n") {
		return "\n" + trust
	}
	return trust
}
