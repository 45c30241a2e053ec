class TTIRBuilder:
    def sample(self):
        pass
