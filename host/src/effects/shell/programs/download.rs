use super::super::invocation::Invocation;
pub fn curl(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn wget(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
