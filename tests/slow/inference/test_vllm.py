import unittest

from tests.support.server_contract import ServerContract


class RealVllmTest(ServerContract, unittest.TestCase):
    vllm = True
