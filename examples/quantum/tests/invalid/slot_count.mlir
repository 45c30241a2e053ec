// error: cnot acts on 2 slots, not 1
%slot = slots.alloc
slots.apply cnot %slot
