"""What the gRPC clients and servers share: transport, security and the wire format."""
