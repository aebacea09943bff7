import unittest

from server_contract import ServerContract


class RealVllmTest(ServerContract, unittest.TestCase):
    vllm = True
