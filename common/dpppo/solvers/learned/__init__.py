"""The episodes in which a trained policy acts: it names prices, or it assigns channels."""
