"""Checks that judge each GPU node by itself."""
