"""The mathematics of PPO, with no knowledge of radio or of gRPC.

`networks`, `distributions` and `agent` import PyTorch. The rest don't, so that a stock policy loads without it.
"""
