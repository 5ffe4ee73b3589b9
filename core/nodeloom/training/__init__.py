"""The training loop, its progress records, devices and the engines that update vectors."""
