"""Sessions in containers and VMs."""
