"""These tests change the network, so they are collected only in the guest that `make test-verbs` boots."""

from support import IN_GUEST

collect_ignore_glob = [] if IN_GUEST else ["test_*.py"]
