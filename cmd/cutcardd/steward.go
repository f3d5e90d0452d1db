package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/pin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/steward"
	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
)

// Only the image's own units run these.
func init() {
	group := &cobra.Command{Use: "steward", Hidden: true}
	for name, run := range map[string]func(*steward.Steward) error{
		"prepare": (*steward.Steward).Prepare,
		"serve":   (*steward.Steward).Serve,
	} {
		group.AddCommand(&cobra.Command{Use: name, RunE: func(*cobra.Command, []string) error {
			return run(steward.OfImage())
		}})
	}
	token := &cobra.Command{Use: "softhsm"}
	group.AddCommand(configured(token, func(_ *cobra.Command, cfg *config.Config, _ []string) error {
		secret, err := pin.FromFile("-")
		if err != nil {
			return err
		}
		return softhsm.CreateToken(cfg.HSM.SoftHSMDir, cfg.HSM.Token, secret)
	}))
	root.AddCommand(group)
}
