"""Reads each GPU node, for the checks that give a result per node."""
