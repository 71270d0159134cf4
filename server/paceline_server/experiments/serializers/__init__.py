"""What the API and the sockets say. The dashboard's types are generated from these."""
