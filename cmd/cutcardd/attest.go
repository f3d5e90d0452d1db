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
	evidence := printing(&cobra.Command{Use: "evidence --nonce HEX", Short: "Print the running daemon's evidence for a nonce"},
		func(cmd *cobra.Command, cfg *config.Config, _ []string) (file []byte, err error) {
			var request admin.Request
			if request.Nonce, err = attestation.ParseNonce(nonce); err == nil {
				err = admin.Call(cmd.Context(), cfg.Listen.Admin, "attest", request, &file)
			}
			return file, err
		})
	cli.RequiredString(evidence, &nonce, "nonce", "the security team's nonce, in `HEX`")

	group.AddCommand(evidence,
		printing(&cobra.Command{Use: "identity", Short: "Print the TPM's EK certificate and attestation key, to begin an enrolment"},
			func(_ *cobra.Command, cfg *config.Config, _ []string) ([]byte, error) {
				return appliance.Box(cfg, tpm.New(cfg.TPM.Device)).Identity()
			}),
		printing(&cobra.Command{Use: "answer CHALLENGE", Short: "Print the TPM's answer to an enrolment's challenge (- is standard input)", Args: cobra.ExactArgs(1)},
			func(_ *cobra.Command, cfg *config.Config, args []string) ([]byte, error) {
				challenge, err := attestation.Read[attest.Challenge](args[0])
				if err != nil {
					return nil, err
				}
				return appliance.Box(cfg, tpm.New(cfg.TPM.Device)).Answer(challenge)
			}))
	root.AddCommand(group)
}

// printing completes a command whose output is one file.
func printing(cmd *cobra.Command, produce func(*cobra.Command, *config.Config, []string) ([]byte, error)) *cobra.Command {
	return configured(cmd, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		file, err := produce(cmd, cfg, args)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(file)
		}
		return err
	})
}
