# The tests of buckets run against SeaweedFS, a real S3 server.

SEAWEEDFS_VERSION := 4.18
SEAWEEDFS_DIR := $(CURDIR)/.cache/seaweedfs-$(SEAWEEDFS_VERSION)

.PHONY: s3-parts

test-parts: s3-parts
s3-parts: $(SEAWEEDFS_DIR)/bin/weed
	@mkdir -p $(TOOLS) && ln -sfr $< $(TOOLS)/weed

$(SEAWEEDFS_DIR)/bin/weed:
	@command -v micromamba >/dev/null || \
		{ echo "The tests need SeaweedFS $(SEAWEEDFS_VERSION). Install micromamba, or put its weed program at $@."; exit 1; }
	micromamba create -y -q -p $(SEAWEEDFS_DIR) -c conda-forge seaweedfs=$(SEAWEEDFS_VERSION)
