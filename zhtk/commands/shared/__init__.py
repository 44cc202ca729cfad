"""What commands share. No command imports another."""
