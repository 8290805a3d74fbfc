"""The fake GPU node. Apart from `image` and `rollout`, it runs inside pods too, with only urllib3 and grpcio."""
