package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/chain"
)

// A node's URL often holds a key, which other users could read in a command line.
const rpcVariable = "CUTCARD_RPC"

// chainFlags say where anchors must be.
type chainFlags struct {
	rpc, account           string
	chainID, confirmations uint64
}

func (f *chainFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.rpc, "rpc", "", "check anchors through your own node at this `URL`; or set "+rpcVariable)
	flags.Uint64Var(&f.chainID, "chain-id", 0, "the `ID` of the chain that holds the anchors")
	flags.StringVar(&f.account, "account", "", "the `ADDRESS` that sends them")
	flags.Uint64Var(&f.confirmations, "confirmations", 1, "count an anchor `N` blocks deep, its own included")
}

// site returns nil if the user did not ask about anchors.
func (f *chainFlags) site(cmd *cobra.Command) (*chain.Site, error) {
	if !slices.ContainsFunc([]string{"rpc", "chain-id", "account", "confirmations"}, cmd.Flags().Changed) {
		return nil, nil
	}
	address := cmp.Or(f.rpc, os.Getenv(rpcVariable))
	if address == "" || f.chainID == 0 || f.account == "" {
		return nil, errors.New("checking anchors takes all of --rpc, --chain-id and --account")
	}
	if f.confirmations == 0 {
		return nil, errors.New("--confirmations counts the anchor's own block, so it is at least 1")
	}
	node, err := chain.NewNode(address)
	if err != nil {
		return nil, err
	}
	site := &chain.Site{Node: node, ChainID: f.chainID, Confirmations: f.confirmations}
	if err := site.Account.UnmarshalText([]byte(f.account)); err != nil {
		return nil, fmt.Errorf("--account: %w", err)
	}
	return site, nil
}
