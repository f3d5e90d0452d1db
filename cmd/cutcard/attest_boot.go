package main

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/attest"
)

func attestBoot() *cobra.Command {
	var inquiry attestation.Inquiry
	var policyPath string
	cmd := &cobra.Command{
		Use:   "boot --enrolment FILE --policy FILE --nonce HEX BOOT",
		Short: "Check which image a box booted before it gets the PIN, and print its TLS certificate",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			nonce, err := attestation.ParseNonce(inquiry.Nonce)
			if err != nil {
				return err
			}
			enrolment, err := attestation.ReadEnrolment(inquiry.Enrolment)
			if err != nil {
				return err
			}
			policy, err := attestation.Read[attest.Policy](policyPath)
			if err != nil {
				return err
			}
			text, err := textfile.Read(args[0], attest.MaxFileSize)
			if err != nil {
				return err
			}
			var boot attestation.Boot
			if err := json.Unmarshal(text, &boot, json.RejectUnknownMembers(true)); err != nil {
				return fmt.Errorf("%s is not a box's answer to the call boot: %w", args[0], err)
			}
			build, err := boot.Check(enrolment, policy, nonce)
			if err != nil {
				cmd.PrintErrln("REFUSED:", cli.Printable(err.Error()))
				return cli.Invalid
			}
			cmd.PrintErrf("The box booted the build %s.\n", cli.Printable(build))
			_, err = fmt.Fprint(cmd.OutOrStdout(), cli.Printable(boot.Certificates))
			return err
		},
	}
	addInquiryFlags(cmd, &inquiry)
	cli.RequiredString(cmd, &policyPath, "policy", "an image's build.json, or a policy `FILE` that lists builds")
	return cmd
}
