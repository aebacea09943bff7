import unittest

from server_contract import ServerContract


class EmbeddedServerTest(ServerContract, unittest.TestCase):
    pass
