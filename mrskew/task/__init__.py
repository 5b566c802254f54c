"""What runs inside tasks, on every runner. It imports only the standard library and mrjob."""
