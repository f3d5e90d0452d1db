package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc/attest"
)

func init() {
	group := &cobra.Command{
		Use:   "attest",
		Short: "Enrol an appliance's TPM and check its evidence, offline",
		Long: `Enrol an appliance's TPM once, with challenge and enrol. Record a policy while
the box is known to be good. Then verify its evidence, with a new nonce each time.

These exit 0 for a pass, 1 for a refusal, and 2 if a file cannot be read.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("name a step; see '%s attest --help'", root.Name())
		},
	}
	group.AddCommand(attestChallenge(), attestEnrol(), attestNonce(), attestBoot())
	group.AddCommand(attestRecord(), attestApprove(), attestVerify())
	root.AddCommand(group)
}

func attestChallenge() *cobra.Command {
	var roots []string
	cmd := &cobra.Command{
		Use:   "challenge --roots FILE IDENTITY",
		Short: "Check a box's EK certificate and print a challenge for its TPM",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			trusted, err := attestation.ReadCertificates(roots...)
			if err != nil {
				return err
			}
			identity, err := attestation.Read[attest.Identity](args[0])
			if err != nil {
				return err
			}
			challenge, err := attest.NewChallenge(identity, trusted)
			return printUnlessRefused(cmd, challenge, err)
		},
	}
	cmd.Flags().StringArrayVar(&roots, "roots", nil,
		"PEM or DER `FILE` of the TPM manufacturer's root and intermediate certificates; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("roots"))
	return cmd
}

func attestEnrol() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "enrol --challenge FILE ANSWER",
		Aliases: []string{"enroll"},
		Short:   "Check a box's answer to a challenge and print its enrolment",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			challenge, err := attestation.Read[attest.Challenge](path)
			if err != nil {
				return err
			}
			answer, err := attestation.Read[attest.Answer](args[0])
			if err != nil {
				return err
			}
			enrolment, err := challenge.Enrol(answer)
			return printUnlessRefused(cmd, enrolment, err)
		},
	}
	cli.RequiredString(cmd, &path, "challenge",
		"your own copy of the challenge `FILE`, never one that came back from the box")
	return cmd
}

func attestNonce() *cobra.Command {
	return &cobra.Command{
		Use:   "nonce",
		Short: "Print a fresh nonce, to be used once",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			nonce := make([]byte, 32)
			rand.Read(nonce)
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%x\n", nonce)
			return err
		},
	}
}

func attestRecord() *cobra.Command {
	var inquiry attestation.Inquiry
	var sources attestation.Sources
	var pcrs []int
	var allowExportedKey bool
	cmd := &cobra.Command{
		Use:   "record --enrolment FILE --nonce HEX [--build FILE] EVIDENCE",
		Short: "Print the policy that describes a known-good box",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(sources.Builds) > 0 && !cmd.Flags().Changed("pcrs") {
				pcrs = attestation.FirmwarePCRs
			}
			policy, report, err := inquiry.Judge(args[0], func(evidence *attest.Evidence) (*attest.Policy, error) {
				policy, err := attest.Record(evidence, pcrs)
				if err != nil {
					return nil, err
				}
				policy.AllowExportedKey = allowExportedKey
				return policy, sources.Replace(policy)
			})
			if err != nil {
				return err
			}
			cmd.PrintErr(attestation.Describe(report))
			if !report.Passed {
				return cli.Invalid
			}
			return printUnlessRefused(cmd, policy, nil)
		},
	}
	addInquiryFlags(cmd, &inquiry)
	addSourceFlags(cmd, &sources)
	cmd.Flags().IntSliceVar(&pcrs, "pcrs", attestation.BootPCRs, "the PCRs to take from the box; with --build, 0,2,7")
	cmd.Flags().BoolVar(&allowExportedKey, "allow-exported-key", false,
		"accept a log key that was imported or can be backed up")
	return cmd
}

func attestApprove() *cobra.Command {
	var sources attestation.Sources
	cmd := &cobra.Command{
		Use:   "approve [--build FILE] [--config FILE] [--escrow FILE] POLICY",
		Short: "Print a policy with more builds, configs or escrow keys, ahead of a change",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			policy, err := attestation.Read[attest.Policy](args[0])
			if err != nil {
				return err
			}
			if err := sources.Approve(policy); err != nil {
				return err
			}
			return printUnlessRefused(cmd, policy, nil)
		},
	}
	addSourceFlags(cmd, &sources)
	cmd.MarkFlagsOneRequired("build", "config", "escrow")
	return cmd
}

func addSourceFlags(cmd *cobra.Command, sources *attestation.Sources) {
	flags := cmd.Flags()
	flags.StringArrayVar(&sources.Builds, "build", nil, "approve the image that this `FILE` measures; may be repeated")
	flags.StringArrayVar(&sources.Configs, "config", nil, "approve this exact config `FILE`; may be repeated")
	flags.StringArrayVar(&sources.Escrow, "escrow", nil, "approve the escrow key in this `FILE`; may be repeated")
}

func attestVerify() *cobra.Command {
	var inquiry attestation.Inquiry
	var path string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify --enrolment FILE --policy FILE --nonce HEX EVIDENCE",
		Short: "Check a box's evidence against its policy",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, report, err := inquiry.Judge(args[0], func(*attest.Evidence) (*attest.Policy, error) {
				return attestation.Read[attest.Policy](path)
			})
			if err != nil {
				return err
			}
			if asJSON {
				err = cli.PrintJSON(cmd, report)
			} else {
				_, err = fmt.Fprint(cmd.OutOrStdout(), attestation.Describe(report))
			}
			if !report.Passed {
				return cli.Invalid
			}
			return err
		},
	}
	addInquiryFlags(cmd, &inquiry)
	cli.RequiredString(cmd, &path, "policy", "the box's policy `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

func addInquiryFlags(cmd *cobra.Command, inquiry *attestation.Inquiry) {
	cli.RequiredString(cmd, &inquiry.Enrolment, "enrolment", "the box's enrolment `FILE`")
	cli.RequiredString(cmd, &inquiry.Nonce, "nonce", "the nonce that was sent to the box, in `HEX`")
}

func printUnlessRefused[F attest.File](cmd *cobra.Command, file *F, refusal error) error {
	if refusal != nil {
		cmd.PrintErrln("REFUSED:", cli.Printable(refusal.Error()))
		return cli.Invalid
	}
	text, err := attest.Marshal(file)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}
