package tpm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/tpm/internal/profile"
	"github.com/cutcard/cutcard/tpm/verify"
)

const quoteAttempts = 5

// Quote has the attestation key sign data, of up to 32 bytes, with every PCR
// of the SHA-256 bank.
func (d *Device) Quote(data []byte) (quote verify.Quote, err error) {
	err = d.use("quote its PCRs", func(t *link) error {
		ak, err := t.derive(tpm2.TPMRHEndorsement, profile.AK())
		if err != nil {
			return err
		}
		// A quote holds only a digest of the PCRs, and one may move before it is read.
		for range quoteAttempts {
			reply, err := tpm2.Quote{
				SignHandle:     ak.NamedHandle,
				QualifyingData: tpm2.TPM2BData{Buffer: data},
				PCRSelect:      profile.Select(profile.AllPCRs()),
			}.Execute(t)
			if err != nil {
				return err
			}
			quote = verify.Quote{Attest: reply.Quoted.Bytes(), Signature: tpm2.Marshal(reply.Signature)}
			if quote.PCRs, err = readPCRs(t, profile.AllPCRs()); err != nil {
				return err
			}
			if quote.CheckPCRs() == nil {
				return nil
			}
		}
		return fmt.Errorf("they changed during each of %d attempts; try again when the machine is quiet", quoteAttempts)
	})
	return quote, err
}

// readPCRs takes indexes in ascending order.
func readPCRs(t *link, indexes []int) (verify.PCRs, error) {
	const mostPerCommand = 8
	pcrs := verify.PCRs{}
	for some := range slices.Chunk(indexes, mostPerCommand) {
		reply, err := tpm2.PCRRead{PCRSelectionIn: profile.Select(some)}.Execute(t)
		if err != nil {
			return nil, err
		}
		if len(reply.PCRValues.Digests) != len(some) {
			return nil, errors.New("its SHA-256 bank of PCRs is not active; turn it on in the firmware's settings")
		}
		for i, index := range some {
			pcrs[index] = reply.PCRValues.Digests[i].Buffer
		}
	}
	return pcrs, nil
}
