"""Rewards for reinforcement learning, from a snapshot alone."""
