import unittest

from tests.support.server_contract import ServerContract


class EmbeddedServerTest(ServerContract, unittest.TestCase):
    pass
