"""India"""
