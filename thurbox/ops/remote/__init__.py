"""Other hosts, containers and VMs."""
