"""What the server and the workers share: a run's settings, folder and task. And `train`, which starts them."""
