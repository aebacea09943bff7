"""The families of the `hard` split. Any change here changes that split's hash."""
