package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/pin"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/tpm"
)

func init() {
	var pcrs []int
	var pinFile string
	var reseal bool
	cmd := configured(&cobra.Command{
		Use:   "seal",
		Short: "Seal the HSM's PIN to this TPM and this boot",
		Long: `Seal the HSM's PIN to this TPM and the present values of its PCRs, in the file
that hsm.pin_sealed names. The file is replaced only if the token takes the PIN.

Keep the PIN somewhere else too: after a firmware update it is the way back.`,
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		path := cfg.HSM.PINSealed
		if path == "" {
			return errors.New("set hsm.pin_sealed to the file to write, in place of any other source of the PIN")
		}
		if !reseal {
			cfg.HSM.PINFile, cfg.HSM.PINSealed = pinFile, ""
		}
		secret, err := appliance.ReadPIN(cfg)
		if err != nil {
			return err
		}
		sealed, err := tpm.New(cfg.TPM.Device).Seal([]byte(secret), pcrs)
		if err != nil {
			return err
		}
		values, err := tpm.SealedPCRs(sealed)
		if err != nil {
			return err
		}
		if len(values.Unmeasured()) == len(values) {
			cmd.PrintErrln("Warning: nothing was measured into these PCRs, " +
				"so any system on this TPM can unseal the PIN.")
		}
		err = pin.ReplaceSealed(path, sealed, func(draft string) error {
			cfg.HSM.PINFile, cfg.HSM.PINSealed = "", draft
			key, err := appliance.OpenKey(cfg, nil)
			if err == nil {
				key.Close()
			}
			return err
		})
		return say(cmd, err, "Sealed the PIN to PCR %v in %s.", values.Indexes(), path)
	})
	cmd.Flags().IntSliceVar(&pcrs, "pcrs", attestation.BootPCRs, "the PCRs to seal to")
	cmd.Flags().StringVar(&pinFile, "pin-file", "",
		"read the PIN from `FILE` (- is standard input), not from the terminal")
	cmd.Flags().BoolVar(&reseal, "reseal", false, "take the PIN from the sealed file, while that still opens")
	cmd.MarkFlagsMutuallyExclusive("pin-file", "reseal")
	root.AddCommand(cmd)
}
