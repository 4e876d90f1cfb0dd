"""Run a service in a supervised process, with time and memory limits enforced from outside."""
