package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/tpm"
)

func init() {
	group := &cobra.Command{
		Use: "attest", Short: "Print the files that a security team checks with cutcard attest",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var nonce string
	evidence := printing("evidence --nonce HEX", "Print the running daemon's evidence for a nonce",
		func(cmd *cobra.Command, cfg *config.Config, _ []string) (file []byte, err error) {
			var request admin.Request
			if request.Nonce, err = attestation.ParseNonce(nonce); err == nil {
				err = admin.Call(cmd.Context(), cfg.Listen.Admin, "attest", request, &file)
			}
			return file, err
		})
	cli.RequiredString(evidence, &nonce, "nonce", "the security team's nonce, in `HEX`")
	identity := printing("identity", "Print the TPM's EK certificate and attestation key, to begin an enrolment",
		func(_ *cobra.Command, cfg *config.Config, _ []string) ([]byte, error) {
			return appliance.Box(cfg, tpm.New(cfg.TPM.Device)).Identity()
		})
	answer := printing("answer CHALLENGE", "Print the TPM's answer to an enrolment's challenge (- is standard input)",
		func(_ *cobra.Command, cfg *config.Config, args []string) ([]byte, error) {
			challenge, err := attestation.Read[attest.Challenge](args[0])
			if err != nil {
				return nil, err
			}
			return appliance.Box(cfg, tpm.New(cfg.TPM.Device)).Answer(challenge)
		})
	answer.Args = cobra.ExactArgs(1)
	group.AddCommand(evidence, identity, answer)
	root.AddCommand(group)
}

// printing makes a command whose output is one file.
func printing(use, short string, output func(*cobra.Command, *config.Config, []string) ([]byte, error)) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short}
	return configured(command, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		file, err := output(cmd, cfg, args)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(file)
		}
		return err
	})
}
